# Spends CPU in known shares, under a deep stack, while the main thread and others wait.
#
# usage: split.rb [DEPTH [PARKED_THREADS]]
#
# Right answer, by CPU: heavy 60%, medium 30%, light 10%.
def burn(count)
  x = 0
  while count > 0
    x = (x * 31 + count) % 65_521
    count -= 1
  end
end

def heavy(unit) = burn(6 * unit)
def medium(unit) = burn(3 * unit)
def light(unit) = burn(unit)

def work
  loop do
    unit = rand(5000..15_000) # an uneven beat, so no rate locks onto it
    heavy(unit)
    medium(unit)
    light(unit)
  end
end

def descend(depth, &last) = depth == 0 ? last.call : descend(depth - 1, &last)

depth = Integer(ARGV[0] || 40)
Integer(ARGV[1] || 0).times { Thread.new { descend(depth) { sleep } } }
Thread.new { descend(depth) { work } }.join
