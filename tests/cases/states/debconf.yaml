- name: Salt reports no change, even at first
  needs: machine
  files: {salt://answers: "scratch scratch/name string {{ grains.id }}\n"}
  before: &state debconf.set_file scratch source=salt://answers template=jinja
  call: *state
  outcome: same
  prints: {echo get scratch/name | debconf-communicate: 0 web1}
