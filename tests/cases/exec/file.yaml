- call: file.normpath /a//b/./c/../d/
  returns: /a/b/d

- call: file.uid_to_user 0
  returns: root

- call: file.uid_to_user 54321
  returns: 54321

- call: file.user_to_uid daemon
  returns: 1

- call: file.user_to_uid no-such-user
  returns: ""

- call: file.gid_to_group 0
  returns: root

- call: file.group_to_gid daemon
  returns: 1

- call: file.group_to_gid no-such-group
  returns: ""

- call: file.is_chrdev /dev/null
  returns: true

- call: file.is_blkdev /dev/null
  returns: false

# Looking at files.
- setup:
    files: {notes: "alpha\nbeta = 2\n", sub/more: "123"}
    shell: chmod 640 notes; ln -s notes link; ln -s nowhere broken; mkfifo pipe

- call: file.access $DIR/notes r
  returns: true

- call: file.access $DIR/notes x
  returns: false

- call: file.access $DIR/notes q
  error: mode

- call: file.directory_exists $DIR/sub
  returns: true

- call: file.directory_exists $DIR/notes
  returns: false

- call: file.file_exists $DIR/link
  returns: true

- call: file.file_exists $DIR/pipe
  returns: false

- call: file.is_fifo $DIR/pipe
  returns: true

- call: file.is_chrdev $DIR/missing
  returns: false

- call: file.is_link $DIR/broken
  returns: true

- call: file.is_link $DIR/notes
  returns: false

- shell: ln notes second
  call: file.is_hardlink $DIR/notes
  returns: true
  then:
    - call: file.is_hardlink $DIR/sub/more
      returns: false

- call: file.path_exists_glob $DIR/*/mo?e
  returns: true

- call: file.path_exists_glob $DIR/*.txt
  returns: false

- call: file.readdir $DIR/sub
  returns: [., .., more]

- call: file.readdir $DIR/notes
  error: notes

- call: file.readlink $DIR/link
  returns: notes

- call: file.readlink $DIR/link canonicalize=True
  returns: $DIR/notes

- call: file.readlink $DIR/notes
  error: notes

- call: file.diskusage $DIR/sub
  returns: 3

- call: file.get_hash $DIR/notes
  returns: !sh sha256sum <notes | cut -c-64

- call: file.get_sum $DIR/notes md5
  returns: !sh md5sum <notes | cut -c-32

- call: file.get_hash $DIR/notes form=crc
  error: crc

- call: file.check_hash $DIR/sub/more md5:202cb962ac59075b964b07152d234b70
  returns: true

- call: file.check_hash $DIR/notes 202cb962ac59075b964b07152d234b70
  returns: false

- call: file.get_mode $DIR/link
  returns: "0640"

- call: file.get_mode $DIR/link follow_symlinks=False
  returns: "0777"

- call: file.stats $DIR/link hash_type=md5
  returns: !has
    type: file
    size: 15
    mode: "0640"
    target: $DIR/notes
    inode: !sh stat -c %i notes
    user: !sh id -un
    sum: !sh md5sum <notes | cut -c-32

- call: file.stats $DIR/missing
  error: missing

- call: file.contains $DIR/notes 'beta = 2'
  returns: true

- call: file.contains $DIR/missing beta
  returns: false

- call: file.contains_regex $DIR/notes '^beta.*\d$'
  returns: true

- call: file.contains_regex $DIR/notes ^lpha lchar=a
  returns: true

- call: file.search $DIR/notes ^beta
  returns: true

- call: file.search $DIR/notes ^ALPHA
  returns: false
  then:
    - call: file.search $DIR/notes ^ALPHA flags=[IGNORECASE]
      returns: true

- call: file.search $DIR/missing beta ignore_if_missing=True
  returns: false

# Changing them.
- call: file.link $DIR/notes $DIR/second
  returns: true
  prints: {stat -c %h notes: "2"}

- call: file.symlink sub $DIR/new
  returns: true
  prints: {readlink new: sub}

- call: file.symlink sub $DIR/link
  error: link
  then:
    - call: file.symlink sub $DIR/link force=True
      returns: true
      prints: {readlink link: sub}

- call: file.rename $DIR/sub $DIR/moved
  returns: true
  after: {moved/more: "123", sub: null}

- call: file.rename $DIR/missing $DIR/moved
  error: missing

- name: the last part is taken for a file
  call: file.makedirs $DIR/a/b/file mode=750
  returns: null
  prints: {stat -c %a a a/b: "750\n750"}
  after: {a/b/file: null}

- call: file.prepend $DIR/notes first second
  returns: !has 2 lines
  after: {notes: "first\nsecond\nalpha\nbeta = 2\n"}

- call: file.comment $DIR/notes ^beta
  returns: !has "-beta = 2\n+#beta = 2\n"
  after: {notes: "alpha\n#beta = 2\n", notes.bak: "alpha\nbeta = 2\n"}
  then:
    - call: file.uncomment $DIR/notes ^beta
      returns: !has "-#beta = 2\n+beta = 2\n"
      after: {notes: "alpha\nbeta = 2\n"}

- call: file.line $DIR/notes 'beta = 3' match=beta mode=replace
  returns: !has "-beta = 2\n+beta = 3\n"
  after: {notes: "alpha\nbeta = 3\n"}

- call: file.line $DIR/notes gamma mode=insert after=alpha
  returns: !has "+gamma\n"
  after: {notes: "alpha\ngamma\nbeta = 2\n"}

- call: file.line $DIR/notes gamma mode=shuffle
  error: mode

- call: file.blockreplace $DIR/notes BEGIN END inside append_if_not_found=True append_newline=True
  returns: !has "+BEGIN\n"
  after: {notes: "alpha\nbeta = 2\nBEGIN\ninside\nEND\n"}

- call: file.blockreplace $DIR/notes BEGIN END inside
  error: no block
  after: {notes: "alpha\nbeta = 2\n"}

# Owners.
- setup:
    needs: machine
    shell: touch notes; chown daemon:bin notes; ln -s notes link

- call: file.get_uid $DIR/link
  returns: 1

- call: file.get_uid $DIR/link follow_symlinks=False
  returns: 0

- call: file.get_gid $DIR/notes
  returns: 2

- call: file.get_user $DIR/notes
  returns: daemon

- call: file.get_group $DIR/notes
  returns: bin

- call: file.chgrp $DIR/notes sys
  returns: null
  prints: {"stat -c %U:%G notes": "daemon:sys"}

- call: file.lchown $DIR/link sys sys
  returns: null
  prints: {"stat -c %U:%G link notes": "sys:sys\ndaemon:bin"}

- shell: mknod disk b 7 200
  call: file.is_blkdev $DIR/disk
  returns: true

# Backups.
- setup:
    files: {notes: "old\n"}
    before: [state.single file.managed $DIR/notes contents=new backup=minion]

- call: file.restore_backup $DIR/notes 0
  returns: !has {result: true}
  after: {notes: "old\n"}

- call: file.restore_backup $DIR/notes 5
  error: "5"
  after: {notes: "new\n"}

- call: file.delete_backup $DIR/notes 0
  returns: !has {result: true}
  then:
    - call: file.list_backups $DIR/notes
      returns: {}
