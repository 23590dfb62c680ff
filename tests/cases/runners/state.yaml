- setup:
    files:
      salt://deploy.sls: |
        note:
          file.managed:
            - name: $DIR/note
            - contents: {{ pillar.get('word', 'usual') }}

- call: state.orch deploy
  returns: !has {retcode: 0, data: !each [!has ["file_|-note_|-$DIR/note_|-managed"]]}
  after: {note: "usual\n"}

- call: state.sls deploy
  args: {pillar: {word: given}}
  returns: !has {retcode: 0}
  after: {note: "given\n"}

- call: state.orch unknown
  error: unknown

- call: [state.orchestrate_high, {note: {file: [managed, {name: $DIR/note}, {contents: high}]}}]
  returns: !type dict
  after: {note: "high\n"}

- call: state.orchestrate_show_sls deploy
  returns: &shown !each
    - note: !has {__sls__: deploy, file: [{name: $DIR/note}, {contents: usual}, managed, {order: 10000}]}
  after: {note: null}

- call: state.orch_show_sls deploy
  returns: *shown

# The orders for a job are a msgpack map, of which `tr` keeps the words.
- setup: {}

- call: state.pause 20310101000000000000 first
  returns: null
  prints: {tr -cd a-z <$ROOT/cache/state_pause/20310101000000000000: first}

- call: state.set_pause 20310101000000000000 first duration=5
  returns: null
  prints: {tr -cd a-z <$ROOT/cache/state_pause/20310101000000000000: firstduration}
