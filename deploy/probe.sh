# bash probe.sh PORT PATH: succeeds if the answer is 200. Starting Python for each check would
# cost more than the idle service does.
exec 3<> "/dev/tcp/127.0.0.1/$1" || exit 1
printf 'GET %s HTTP/1.0\r\n\r\n' "$2" >&3
read -r _ status _ <&3
[ "$status" = 200 ]
