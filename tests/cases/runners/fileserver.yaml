- setup:
    files: {salt://app/init.sls: ""}
    shell: cd $ROOT/files; mkdir app/empty; ln -s init.sls app/link

- call: fileserver.dir_list
  returns: [app, app/empty]

- call: fileserver.empty_dir_list
  returns: [app/empty]

- master: {fileserver_followsymlinks: false}
  call: fileserver.symlink_list
  returns: {app/link: init.sls}

- call: fileserver.clear_file_list_cache
  returns: {}
