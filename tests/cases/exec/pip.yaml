- name: a package comes and goes
  files:
    scratch.py: print('installed')
    scratch-1.0.dist-info/METADATA: "Metadata-Version: 2.1\nName: scratch\nVersion: 1.0\n"
    scratch-1.0.dist-info/WHEEL: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    scratch-1.0.dist-info/RECORD: ""
  shell: |
    zip -qrm scratch-1.0-py3-none-any.whl scratch.py *.dist-info
    /usr/bin/python3 -m venv --without-pip venv
    unzip -q /usr/share/python-wheels/pip-*.whl -d venv/lib/python3*/site-packages
  call: pip.install scratch bin_env=$DIR/venv no_index=True find_links=$DIR
  returns: !has {retcode: 0, stdout: !has Successfully installed scratch-1.0}
  prints: {venv/bin/python -m scratch: installed}
  then:
    - call: pip.version bin_env=$DIR/venv
      returns: !sh venv/bin/python -m pip --version | cut -d' ' -f2
    - call: pip.freeze bin_env=$DIR/venv
      returns: !has scratch==1.0
    - call: pip.list scr bin_env=$DIR/venv
      returns: {scratch: "1.0"}
    - call: pip.uninstall scratch bin_env=$DIR/venv
      returns: !has {retcode: 0}
      prints: {ls venv/lib/*/site-packages: !lacks scratch}
