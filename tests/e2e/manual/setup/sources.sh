start_fleet
start_web_server
publish_repository app README 'An application'
make_signing_key
mkdir -p /etc/salt/keys /run/www/v2 /run/tool-2.0/bin
gpg --export >/etc/salt/keys/vendor.gpg
cd /run/www/v2
echo '#!/bin/sh' | tee tool-linux-amd64 /run/tool-2.0/bin/tool /run/tool-2.0/README
tar -C /run -czf tool-2.0.tar.gz tool-2.0
sha256sum tool* >SHA256SUMS
gpg --armor --detach-sign SHA256SUMS
