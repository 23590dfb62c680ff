- setup:
    files: {notes: "alpha\n#beta = 2\n"}

- call: file.comment $DIR/notes regex=^alpha
  after: {notes: "#alpha\n#beta = 2\n"}

- call: file.comment $DIR/notes regex=^gamma
  error: not found

- call: file.uncomment $DIR/notes regex=^beta
  after: {notes: "alpha\nbeta = 2\n"}

- call: file.line $DIR/notes content=gamma mode=ensure after=alpha
  changes: {diff: !has "+gamma\n"}
  after: {notes: "alpha\ngamma\n#beta = 2\n"}

- call: file.line $DIR/notes match=beta mode=delete
  after: {notes: "alpha\n"}

- call: file.line $DIR/missing content=gamma mode=insert location=end
  error: missing

- call: file.prepend $DIR/notes text=[first,alpha]
  after: {notes: "first\nalpha\n#beta = 2\n"}

- call: file.blockreplace $DIR/notes marker_start=BEGIN marker_end=END content=inside append_if_not_found=True
  after: {notes: "alpha\n#beta = 2\nBEGIN\ninside\nEND\n"}

- call: file.blockreplace $DIR/missing content=inside
  error: missing

- call: file.touch $DIR/new/file makedirs=True
  outcome: always
  after: {new/file: ""}

- call: file.touch $DIR/new/file
  error: new

- files: {salt://motd: hello}
  needs: master
  before: [exec: cp.cache_file salt://motd]
  call: file.not_cached salt://motd
  prints: {find ../cache -name motd: ""}

- call: file.mod_beacon $DIR/notes sfun=absent
  error: takes no beacon
