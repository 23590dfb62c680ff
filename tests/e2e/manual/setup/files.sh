start_fleet
start_web_server
publish_repository states salt/nginx/init.sls 'nginx: pkg.installed' README 'Not served'
publish_repository pillar top.sls "base: {'*': [site]}" site.sls 'datacenter: north'
echo Notice >/run/www/notice.txt
