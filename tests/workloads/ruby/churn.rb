# Rewrites the whole stack every microsecond or so, with functions in C and blocks among the calls.
#
# Below `main`, the only true stacks are a0;a1;a2;... and b0;b1;b2;..., cut off at any depth. Chain a
# passes through `each` and a block at level 4, and chain b may end in `hypot` at level 8.
DEPTH = 12

%w[a b].product([*0...DEPTH]) do |chain, level|
  call = level + 1 < DEPTH ? "#{chain}#{level + 1}(x + 1)" : "x"
  call = "[x].each { #{call} }" if [chain, level] == ["a", 4]
  call = "Math.hypot(x, 1); #{call}" if [chain, level] == ["b", 8]
  eval("def #{chain}#{level}(x); #{call}; end", binding, "chains.rb")
end

def main
  while true
    a0(0)
    b0(0)
  end
end

main
