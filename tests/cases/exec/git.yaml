- call: git.version
  returns: !sh git --version | cut -d' ' -f3

- setup:
    shell: |
      commit() { echo $1 >file; git add file; git -c user.name=t -c user.email=t@example.com commit -qm $1; }
      git init -q -b main origin; cd origin
      commit one; git -c user.name=t -c user.email=t@example.com tag -am first v1
      commit two; git clone -q . ../clone
      commit three

- call: git.current_branch $DIR/clone
  returns: main

- call: git.describe $DIR/clone
  returns: !re v1-1-g[0-9a-f]+

- call: git.describe $DIR/clone rev=HEAD~
  returns: v1

- call: git.rev_parse $DIR/clone HEAD~
  returns: !sh git -C clone rev-parse HEAD~

- call: git.rev_parse $DIR/clone unknown
  error: unknown

- call: git.checkout $DIR/clone v1 opts='-b old'
  returns: !type str
  after: {clone/file: "one\n"}
  prints: {git -C clone branch --show-current: old}

- call: git.pull $DIR/clone
  returns: !has Fast-forward
  after: {clone/file: "three\n"}

- call: git.reset $DIR/clone opts='--hard v1'
  returns: !re HEAD is now at \w+ one
  after: {clone/file: "one\n"}

- call: git.config_set user.name Ann cwd=$DIR/clone
  returns: [Ann]
  prints: {git -C clone config --local user.name: Ann}

- call: git.remote_refs $DIR/origin heads=True
  returns: {refs/heads/main: !sh git -C origin rev-parse main}
