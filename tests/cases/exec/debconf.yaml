- setup: {needs: machine}

- call: debconf.set scratch scratch/name string 'two words'
  returns: true
  prints: {echo get scratch/name | debconf-communicate: 0 two words}

- files: {salt://answers: "scratch scratch/agree boolean true\n"}
  call: debconf.set_file salt://answers
  returns: true
  prints: {echo get scratch/agree | debconf-communicate: 0 true}
