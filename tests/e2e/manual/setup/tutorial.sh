# Nothing runs yet.
add_user ann
