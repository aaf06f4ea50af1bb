#compdef voxwarp
# zsh completion for voxwarp. The commands, flags and values are read from the program's --help.

local program=${(Q)words[1]/#\~/$HOME} line name kind about action
local -a lines specs names match mbegin mend
local MATCH MBEGIN MEND

if (( CURRENT == 2 )); then
  for line in ${(f)"$($program --help 2>/dev/null)"}; do
    [[ $line =~ '^  (-h,)?([-a-z]+) +(.*)' ]] && specs+=("$match[2]:$match[3]")
  done
  _describe command specs
  return
fi

lines=(${(f)"$($program $words[2] --help 2>/dev/null)"})
local -i i
for (( i = 1; i <= $#lines; i++ )); do
  [[ $lines[i] =~ '^  (-[^ ]+)( ([^ ]+))?( \.\.\.)?( REQUIRED)? *(.*)' ]] || continue
  names=(${(s:,:)match[1]})
  kind=$match[3]
  about=${match[6]:-${lines[i+1]## #}}  # A long flag has its text on the next line.
  # A flag takes one dash or two; it is offered as it was begun.
  [[ $PREFIX == -[^-]* ]] && names=(${names/#--/-}) || names+=(${${(M)names:#--*}/#--/!-})
  case $kind in
    ('') action= ;;
    ('[FILE]') action='::file:_files' ;;
    ('FILE|all') action=':file:{compadd all; _files}' ;;
    (FILE|IMAGE|PROGRAM) action=':file:_files' ;;
    (DIR) action=':folder:_files -/' ;;
    ([a-z]*) action=":value:(${${kind%%\[*}//|/ })" ;;
    (*) action=":$kind: " ;;
  esac
  for name in $names; do
    specs+=("${name/#(#b)(\!|)/$match[1]*}[${about//\]/\\]}]$action")
  done
done

shift words
(( CURRENT-- ))
_arguments $specs '*:file:_files'
