- needs: machine
  differs: "`alternatives` | absent from 3008"
  shell: |
    update-alternatives --install /usr/bin/answer answer /usr/bin/true 20
    update-alternatives --install /usr/bin/answer answer /usr/bin/false 10
    update-alternatives --set answer /usr/bin/false
  call: alternatives.auto answer
  prints: {readlink /etc/alternatives/answer: /usr/bin/true}
