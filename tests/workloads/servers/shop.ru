# A Rack application. /checkout does three times the work of /search.
class Shop
  def call(env)
    total = env["PATH_INFO"] == "/checkout" ? checkout : search
    [200, { "content-type" => "text/plain" }, [total.to_s]]
  end

  def checkout = price(90_000)
  def search = price(30_000)
  def price(count) = (1..count).sum { |item| item.to_s.size }
end

run Shop.new
