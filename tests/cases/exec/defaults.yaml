- name: a change to the copy leaves the original
  files:
    copy.sls: |
      {% set original = {'ports': [80]} %}
      {% set copy = salt['defaults.deepcopy'](original) %}
      {% do copy.ports.append(443) %}
      {{ [original, copy] | json }}
  call: [defaults.deepcopy, {ports: [80]}]
  returns: {ports: [80]}
  then:
    - call: slsutil.renderer $DIR/copy.sls
      returns: [{ports: [80]}, {ports: [80, 443]}]
