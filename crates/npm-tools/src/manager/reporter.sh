# Stands for Node in a test run, after lines that set `node`, `folder` and `has_reporters`.
# A script may have replaced NODE_OPTIONS, and with it the reporter.
case $NODE_OPTIONS in
*"$folder/reporter.js"*) ;;
*) export NODE_OPTIONS="$NODE_OPTIONS --require \"$folder/reporter.js\"" ;;
esac
# Node's own options end at the first word that is neither an option nor the value of one.
last=
for word; do
    case $last:$word in
    *:--test) last=$word && break ;;
    *:-* | -r:* | --require:* | --import:* | --*loader:* | --env-file:* | --test-*:*) last=$word ;;
    *) break ;;
    esac
done
[ "$last" = --test ] || exec "$node" "$@"
case $NODE_OPTIONS in *--test-reporter*) has_reporters=false ;; esac
if [ -n "$LOCKMEND_IN_TEST_RUNNER" ] || [ "$has_reporters" = false ]; then exec "$node" "$@"; fi
# node:test pairs its reporters and their destinations by their order.
case " $* " in
*" --test-reporter-destination"*) ;;
*" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
*) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
esac
export LOCKMEND_IN_TEST_RUNNER=1
if [ -e "$folder/until_failure.js" ]; then
    exec "$node" --test-reporter="$folder/until_failure.js" --test-reporter-destination=stderr "$@"
fi
exec "$node" --test-reporter=tap --test-reporter-destination="$folder/results/$$.tap" "$@"
