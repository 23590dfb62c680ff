- shell: echo hello | gzip >notes.gz
  call: archive.gunzip $DIR/notes.gz
  returns: []
  after: {notes: "hello\n", notes.gz: null}

- shell: echo hello | gzip >notes.gz
  call: archive.gunzip $DIR/notes.gz options=-k
  returns: []
  prints: {ls: "notes\nnotes.gz"}

- files: {notes.gz: plain text}
  call: archive.gunzip $DIR/notes.gz
  error: not in gzip format
