# Ordinary work through the standard library: many methods, blocks and functions in C.
require "erb"
require "optparse"
require "pp"
require "time"
require "yaml"

ORDERS = (1..20).map { { "id" => _1, "at" => Time.at(_1).utc.iso8601, "items" => [*1.._1] } }
PAGE = "<% orders.each do |order| %><li><%= order['id'] %></li><% end %>"

loop do
  orders = YAML.safe_load(YAML.dump(ORDERS))
  orders.each { Time.parse(_1["at"]) }
  ERB.new(PAGE).result_with_hash(orders:)
  orders.pretty_inspect
  OptionParser.new { _1.on("--size N", Integer) }.parse(%w[--size 3])
end
