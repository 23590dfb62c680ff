# The tree and its build under overlays, so that make compiles only what the page adds, and changes neither.
overlay() {
    mkdir -p "$2" "/run/overlays/$3"/{upper,work}
    mount -t overlay scratch -o "lowerdir=$1,upperdir=/run/overlays/$3/upper,workdir=/run/overlays/$3/work" "$2"
}
overlay "$PROJECT" /run/tree tree
overlay "$BUILD" /run/tree/build build
