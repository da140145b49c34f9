# What catalog relies on in other services. See docs/extend/contracts.md.
events:
  - of: pricing.v1.PriceChanged
    reads: {sku: $tea, price_minor: 500_00, version: <any>}
  - of: order.v1.OrderPaid
    reads:
      order: {id: $paid_order, lines: [{sku: $tea, quantity: 2}, {sku: $rice, quantity: 1}]}
