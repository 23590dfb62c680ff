- setup:
    needs: machine
    shell: useradd -m ann

- call: ssh.set_auth_key ann AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
  args: {enc: ssh-ed25519, comment: desk, options: [no-pty]}
  returns: new
  after: {/home/ann/.ssh/authorized_keys: !re 'no-pty ssh-ed25519 AAAAC3\w+ desk\n'}
  prints: {stat -c '%U %a' /home/ann/.ssh/authorized_keys: ann 600}
  then:
    - call: ssh.rm_auth_key ann AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
      returns: Key removed
      after: {/home/ann/.ssh/authorized_keys: ""}
