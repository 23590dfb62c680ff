# Functions for the scripts beside this file. They run on a scratch machine, whose network is only loopback.

umask 022
cd /root

install_brine() {
    # Whatever Salt or Brine the real machine has is hidden.
    rm -rf /etc/salt /var/cache/salt /var/log/salt
    mkdir -p /run/brine /etc/salt/{master,minion}.d /srv/salt /srv/pillar
    touch /etc/salt/{master,minion}
    mount --bind -o ro "$BUILD" /run/brine
    hostname web1
    echo '127.0.0.1 localhost web1 salt example.com' >/etc/hosts
}

# No systemd runs here, so this starts and stops the daemons as their units would.
systemctl() {
    local unit=${*: -1}
    local pidfile=/run/$unit.pid pid
    case "$*" in
    "start brine-"* | "enable --now brine-"*) "$unit" --daemon --pid-file "$pidfile" ;;
    "stop brine-"*) pid=$(cat "$pidfile") && kill "$pid" && await test ! -e "/proc/$pid" ;;
    "restart brine-"*) systemctl stop "$unit" && systemctl start "$unit" ;;
    *) command systemctl "$@" ;;
    esac
}

await() {
    local end=$((SECONDS + TIMEOUT))
    until "$@" >/dev/null 2>&1; do
        [ $SECONDS -lt $end ] || { echo "gave up waiting for: $*"; return 1; }
        sleep 0.02
    done
}

# give_keys NAME PKI_DIR ROLE. Making new keys would take longer than most pages do.
give_keys() {
    install -d -m 700 "$2"
    install -m 600 "/run/keys/$1.pem" "$2/$3.pem"
    install -m 644 "/run/keys/$1.pub" "$2/$3.pub"
}

# configure_minion ID CONFIG_DIR ROOT_DIR ROLE
configure_minion() {
    mkdir -p "$2"
    printf '%s\n' "id: $1" "root_dir: $3" "grains: {role: $4}" "enable_fqdns_grains: false" \
        "acceptance_wait_time: 0.1" "recon_default: 100" "recon_max: 500" >"$2/minion"
    give_keys "$1" "$3/etc/salt/pki/minion" minion
    install -D -m 644 "/run/keys/$1.pub" "/etc/salt/pki/master/minions/$1"
}

# The minion web1 has the usual paths, so brine-call and brinectl reach it.
start_fleet() {
    give_keys master /etc/salt/pki/master master
    configure_minion web1 /etc/salt / web
    configure_minion db1 /var/lib/db1 /var/lib/db1 db
    systemctl enable --now brine-master
    systemctl enable --now brine-minion
    brine-minion --daemon --config-dir /var/lib/db1
    await brine '*' test.ping
}

# make_certificate NAME FILE: FILE.crt and FILE.key, which the machine trusts.
make_certificate() {
    mkdir -p "$(dirname "$2")"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" \
        -addext "subjectAltName=DNS:$1" -keyout "$2.key" -out "$2.crt"
    cat "$2.crt" >>/etc/ssl/certs/ca-certificates.crt
}

# Serves /run/www as https://example.com.
start_web_server() {
    mkdir -p /run/www
    make_certificate example.com /run/site
    /usr/bin/python3 -c '
import http.server, os, ssl
os.chdir("/run/www")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/run/site.crt", "/run/site.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
if os.fork() == 0:
    server.serve_forever()' >/dev/null 2>&1
}

# publish_repository NAME PATH TEXT [PATH TEXT]...: https://example.com/NAME.git, with those files on the branch main.
publish_repository() {
    local work=/run/work/$1 bare=/run/www/$1.git
    git init --quiet --initial-branch=main "$work"
    while [ $# -gt 1 ]; do
        install -D -m 644 <(echo "$3") "$work/$2"
        shift 2
    done
    git -C "$work" add .
    git -C "$work" -c user.name=test -c user.email=test@example.com commit --quiet --message=First
    git clone --quiet --bare "$work" "$bare"
    git -C "$bare" update-server-info
}

# add_user NAME: a new account, whose password is swordfish.
add_user() {
    userdel "$1" 2>/dev/null || true
    useradd --create-home "$1"
    echo "$1:swordfish" | chpasswd
}

# Gives gpg a key to sign with.
make_signing_key() {
    gpg --batch --passphrase '' --quick-generate-key vendor@example.com ed25519 sign
}
