# What notification relies on in other services. See docs/extend/contracts.md.
calls:
  - of: catalog.v1.GetProducts
    sends: {skus: [$tea]}
    reads: {products: [{sku: $tea, name: Sample, name_bn: নমুনা}]}
  - of: account.v1.GetResetToken
    sends: {reset_id: $reset}
    reads: {token: <any>, minutes_left: <any>}

events:
  - of: order.v1.OrderPaid
    reads:
      order: &order
        id: $paid_order
        customer_id: $guest
        email: rina@example.com
        address: Road 5, Dhaka
        language: bn
        coupon: $coupon
        lines: [{sku: $tea, quantity: 2, unit_price_minor: 500_00}]
        amounts:
          subtotal_minor: 1200_00
          discount_minor: 120_00
          vat_minor: 108_00
          delivery_minor: 60_00
          total_minor: 1248_00
  - of: order.v1.OrderRejected
    reads:
      order: {<<: *order, id: $rejected_order, rejection: {cause: card-declined, message: <any>}}
  - of: order.v1.OrderShipped
    reads:
      order: {<<: *order, id: $shipped_order}
  - of: order.v1.OrderRefunded
    reads:
      order: {<<: *order, id: $refunded_order}
  - of: order.v1.GuestAdopted
    reads: {guest_id: <any>, customer_id: $former_guest}
  - of: account.v1.PasswordResetRequested
    reads: {reset_id: $reset, email: $email, language: en}
