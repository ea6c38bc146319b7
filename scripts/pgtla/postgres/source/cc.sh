# Runs the compiler for a build: sh cc.sh COMPILER ARGUMENT...
#
# It keeps each object in $PGTLA_OBJECTS, named by the command and by the preprocessed source.
# That is all that the compiler reads, so a kept object cannot be stale.
#
# $PGTLA_COUNTED is a regular expression for the names of the files whose lines are counted,
# and $PGTLA_OPTIMIZED one for those of the server that are otherwise compiled with -O2.

output= source= previous= compiles= names_target= lists_headers= is_client=
for word; do
	[ "$previous" = -o ] && output=$word
	case $word in
	-c) compiles=yes ;;
	-MD | -MMD) lists_headers=yes ;;
	-MQ | -MT) names_target=yes ;;
	-DFRONTEND) is_client=yes ;;
	@*.rsp) output=${word#@} && output=${output%.rsp} ;; # Meson puts a long command in a file.
	*.c) source=$word ;;
	esac
	previous=$word
done

# Meson's own tests of the compiler are left as they are.
case $output in "" | */meson-private/* | sanitycheck*) exec "$@" ;; esac

if [ -z "$compiles" ] || [ -z "$source" ]; then
	[ -n "$PGTLA_COUNTED" ] && [ -z "$compiles" ] || exec "$@"
	set -- "$@" --coverage "$HOME/footprints.o"
	[ "${output##*/}" = postgres ] && exec "$@" "$HOME/write_counts.o"
	exec "$@"
fi

# The last -o would not win everywhere, so the text takes the object's name for a moment.
text=$output.i
if [ -n "$lists_headers" ] && [ -z "$names_target" ]; then
	"$@" -E -MT "$output"
else
	"$@" -E
fi && mv -f "$output" "$text" || { rm -f "$output"; exit 1; }
trap 'rm -f "$text"' EXIT

if [ -n "$PGTLA_COUNTED" ] && [ -z "$is_client" ] &&
	grep -qE "^# [0-9]+ \"(.*/)?($PGTLA_COUNTED)\"" "$text" && ! grep -q '/postgres_fe\.h"' "$text"
then
	# Footprints are not for the users of a header, which may be the whole server.
	echo "$source" | grep -qE "(^|/)($PGTLA_COUNTED)\$" && set -- "$@" -g1 -fsanitize-coverage=trace-pc
	# Optimizing merges lines.
	"$@" -O0 --coverage "-fprofile-filter-files=(^|/)($PGTLA_COUNTED)\$"
	exit
fi

if [ -n "$PGTLA_OPTIMIZED" ] && [ -z "$is_client" ]; then
	echo "$source" | grep -qE "(^|/)($PGTLA_OPTIMIZED)\$" && set -- "$@" -O2
fi

key=$(GIT_DIR=/dev/null git hash-object --no-filters --stdin <"$text") &&
	key=$(echo "$key $PWD $*" | GIT_DIR=/dev/null git hash-object --stdin) || exit
kept=$PGTLA_OBJECTS/$key
if [ -f "$kept" ]; then
	cp "$kept" "$output" && touch "$kept"
	exit
fi

compile_text() {
	for word; do
		shift
		[ "$word" = "$source" ] && word=$text
		set -- "$@" "$word"
	done
	"$@" 2>/dev/null
}
# Errors are shown as they are in the source itself.
{ compile_text "$@" || "$@"; } && cp "$output" "$kept.$$" && mv -f "$kept.$$" "$kept"
