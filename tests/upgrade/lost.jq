# Prints what the list of JSON texts $old has and $new lacks. Added keys are no loss.
# With $what "values" that is any value, or an array's length. With "keys" it is any key, or its type.

def values_of: paths as $path | getpath($path) |
	[$path, if type == "object" then {} elif type == "array" then {length: length} else . end];

def keys_of: paths as $path | getpath($path) | select(. != null) | [($path | map(strings)), type];

def facts: [[.] | if $what == "values" then values_of else keys_of end] | unique;

(($old | facts) - ($new | facts))[]
