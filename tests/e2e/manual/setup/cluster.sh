# The page configures and starts m1. The other two members start once it has made the secret.
printf '127.0.0.%s m%s.example.com\n' 1 1 2 2 3 3 >>/etc/hosts
echo 'interface: 127.0.0.1' >/etc/salt/master
for n in 2 3; do
    root=/var/lib/m$n
    mkdir -p $root/{salt,pillar}
    printf '%s\n' "id: m$n.example.com" "interface: 127.0.0.$n" "root_dir: $root" "cluster_id: fleet" \
        "cluster_peers: [m1.example.com, m$((5 - n)).example.com]" "cluster_isolated_filesystem: true" \
        "file_roots: {base: [$root/salt]}" "pillar_roots: {base: [$root/pillar]}" \
        "include: /etc/salt/master.d/secret.conf" >$root/master
    { await test -s /etc/salt/master.d/secret.conf && brine-master --daemon --config-dir $root; } &
done
