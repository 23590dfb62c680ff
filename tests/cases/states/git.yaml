- setup:
    shell: |
      git init -q -b main origin; cd origin
      commit() { echo $1 >file; git add file; git -c user.name=t -c user.email=t@example.com commit -qm $1; }
      commit one; git branch old; commit two

- call: git.cloned $DIR/origin target=$DIR/clone
  after: {clone/file: "two\n"}

- call: git.cloned $DIR/origin target=$DIR/clone branch=old
  after: {clone/file: "one\n"}

- call: git.cloned $DIR/missing target=$DIR/clone
  error: missing
