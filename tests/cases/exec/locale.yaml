- call: locale.list_avail
  returns: !has [C, POSIX]

- setup:
    needs: machine
    files: {/etc/default/locale: "LANG=C.UTF-8\n"}

- call: locale.get_locale
  returns: C.UTF-8

- call: locale.set_locale POSIX
  returns: true
  after: {/etc/default/locale: !re 'LANG="?POSIX"?\n'}

- files: {/etc/locale.gen: "# de_DE.UTF-8 UTF-8\n"}
  fakes: {locale-gen: }
  call: locale.gen_locale 'de_DE.UTF-8 UTF-8'
  returns: true
  after: {/etc/locale.gen: !re '(.*\n)?de_DE.UTF-8 UTF-8\n'}
  ran: [!re locale-gen.*]
