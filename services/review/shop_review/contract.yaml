# What review relies on in other services. See docs/extend/contracts.md.
events:
  - of: order.v1.OrderPaid
    reads:
      order: {id: $paid_order, customer_id: $guest, lines: [{sku: $tea}, {sku: $rice}]}
  - of: order.v1.GuestAdopted
    reads: {guest_id: <any>, customer_id: $former_guest}
