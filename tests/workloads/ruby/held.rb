# Holds one thread in each of many kinds of place, and prints what Ruby says of them: by name, a
# thread's ID and its backtrace, outermost first. A forked child does all that.
require "json"

# Every place is passed many times before it is held, so that a JIT compiles it.
$is_warm = false
def hold = $is_warm && sleep

module Shop
  class Cart
    include Comparable
    attr_reader :price

    def initialize(holds = false) = holds && hold
    def self.open = new(true)
    def <=>(_other) = hold || 0
    def to_s = hold.to_s
    def method_missing(*) = hold
    def respond_to_missing?(*) = false
    def keywords(count:, note: nil) = hold
    def matched = "a" =~ /a/ && [1].each { hold }
    def template = eval("[1].each { eval('hold', binding, 'inner.rb') }", binding, "page.erb", 3)
    alias renamed keywords
    define_method(:defined) { hold }
  end

  module_function

  def in_blocks
    [1].each do
      { a: 1 }.each_pair do
        1.times { hold }
      end
    end
  end

  def in_rescue
    raise "no"
  rescue RuntimeError
    hold
  end

  def in_ensure
    raise "no"
  ensure
    hold
    return
  end

  def over_lines
    [1,
     hold,
     3]
  end

  def escaped
    later = proc { proc { hold }.call }
    later.call
  end
end

def größe_цена_🐍 = hold

calls = (1..900).map { "x = [x, #{_1}].size\n#{"hold\n" if _1 == 700}" }.join
eval("def big\nx = 0\n#{calls}end", binding, "big.rb", 1)
eval("def after_gap\n#{"\n" * 70_000}hold\nend", binding, "gap.rb", 1)

cart = Shop::Cart.new
nameless = Class.new { def call = hold }.new
def nameless.own = call

PLACES = {
  blocks: -> { Shop.in_blocks }, rescue: -> { Shop.in_rescue }, ensure: -> { Shop.in_ensure },
  lines: -> { Shop.over_lines }, escaped: -> { Shop.escaped }, new: -> { Shop::Cart.open },
  callback: -> { [cart, cart.dup].sort }, implicit: -> { "#{cart}" }, missing: -> { cart.absent },
  aliased: -> { cart.renamed(count: 1) }, sent: -> { cart.send(:defined) },
  matched: -> { cart.matched }, nameless: -> { nameless.own }, odd: -> { größe_цена_🐍 },
  big: -> { big }, gap: -> { after_gap }, eval: -> { eval("hold", binding, "text.rb", 5) },
  enumerable: -> { (1..1).each_with_index.map { hold } }, fiber: -> { Fiber.new { hold }.resume },
  template: -> { cart.template }, top: -> { eval("hold", TOPLEVEL_BINDING, "top.rb") },
  lock: -> { Mutex.new.synchronize { hold } }
}.freeze

def describe(thread)
  frames = thread.backtrace_locations.reverse.map { [_1.label, _1.path, _1.lineno] }
  # After a fork, some versions answer with the parent's ID.
  [thread.name, { id: thread == Thread.main ? Process.pid : thread.native_thread_id, frames: }]
end

exit Process.wait if fork
40.times { PLACES.each_value(&:call) }
$is_warm = true
threads = PLACES.map { |name, place| Thread.new { place.call }.tap { _1.name = name.to_s } }
Thread.main.name = "main"
Thread.new do
  Thread.pass until [Thread.main, *threads].all?(&:stop?)
  puts JSON.generate([Thread.main, *threads].to_h { describe(_1) })
  $stdout.flush
end
hold
