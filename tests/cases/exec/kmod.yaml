- setup:
    needs: machine
    fakes: {modprobe: , rmmod: , lsmod: echo Module Size Used by}
    shell: |
      modules=/lib/modules/$(uname -r); rm -rf $modules; mkdir -p $modules/kernel/net; cd $modules
      touch kernel/net/scratch_net.ko; echo kernel/net/scratch_net.ko: >modules.dep
      echo kernel/fs/scratchfs.ko >modules.builtin

- call: kmod.available
  returns: [scratch_net, scratchfs]

- call: kmod.check_available scratch_net
  returns: true

- call: kmod.check_available unknown
  returns: false

- call: kmod.is_loaded scratch_net
  returns: false

- files: {/etc/modules-load.d/salt_managed.conf: "scratch_net\nother\n"}
  call: kmod.remove scratch_net persist=True
  returns: [scratch_net]
  after: {/etc/modules-load.d/salt_managed.conf: "#scratch_net\nother\n"}
