#!/bin/sh
# Gives this user a menu entry and both commands for the unpacked archive, or takes them away.
set -eu
here=$(dirname "$(readlink -f "$0")")
share=${XDG_DATA_HOME:-$HOME/.local/share}
bin=$HOME/.local/bin
entry=applications/gdl-gui.desktop
icon=icons/hicolor/scalable/apps/gdl-gui.svg

case ${1:-} in
add)
    mkdir -p "$bin" "$(dirname "$share/$entry")"
    ln -sf "$here/gdl-gui" "$here/gdl-cli" "$bin"
    install -D -m 644 "$here/share/$icon" "$share/$icon"
    # The desktop's PATH may not include $bin.
    { grep -v '^Exec=' "$here/share/$entry"; printf 'Exec="%s" %%f\n' "$bin/gdl-gui"; } >"$share/$entry"
    ;;
remove)
    rm -f "$bin/gdl-gui" "$bin/gdl-cli" "$share/$entry" "$share/$icon"
    ;;
*)
    echo "Usage: $0 add|remove" >&2
    exit 2
    ;;
esac
