# apt's only source will be the page's own: a signed repository with one package, which has a unit.
rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/* /var/lib/apt/lists/*
start_fleet
start_web_server
make_signing_key

install -D -m 644 <(printf '%s\n' 'Package: agent' 'Version: 2.1.0' 'Architecture: all' 'Description: An example' \
    'Maintainer: Example <vendor@example.com>') /run/agent/DEBIAN/control
install -D -m 644 <(printf '%s\n' '[Service]' 'ExecStart=/bin/true' '[Install]' 'WantedBy=multi-user.target') \
    /run/agent/usr/lib/systemd/system/agent.service
index=main/binary-$(dpkg --print-architecture)/Packages
mkdir -p "/run/www/apt/dists/stable/${index%/*}"
cd /run/www/apt
gpg --armor --export >key.asc
dpkg-deb --build /run/agent agent.deb
{
    cat /run/agent/DEBIAN/control
    printf '%s\n' 'Filename: agent.deb' "Size: $(wc -c <agent.deb)" "SHA256: $(sha256sum <agent.deb | cut -c-64)"
} >"dists/stable/$index"
cd dists/stable
printf '%s\n' 'Suite: stable' 'Components: main' "Date: $(date -Ru)" 'SHA256:' \
    " $(sha256sum <"$index" | cut -c-64) $(wc -c <"$index") $index" | gpg --clearsign >InRelease

mkdir -p /srv/salt/keys /etc/ssh/keys
ssh-keygen -q -t ed25519 -N '' -C deploy@example.com -f /srv/salt/keys/deploy
