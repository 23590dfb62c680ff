add_user ann
start_fleet
