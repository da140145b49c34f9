# What order relies on in other services. See docs/extend/contracts.md.
calls:
  - of: pricing.v2.QuoteOrders
    sends:
      orders:
        - order_id: $paid_order
          basket: {lines: [{sku: $tea, quantity: 2}, {sku: $rice, quantity: 1}], coupon: $coupon}
        - order_id: $new_id
          basket: {lines: [{sku: $new_code, quantity: 1}]}
    reads:
      results:
        - quote:
            unit_prices: [{minor: 500_00}, {minor: 200_00}]
            subtotal: {minor: 1200_00}
            discount: {minor: 120_00}
            vat: {minor: 108_00}
            delivery: {minor: 60_00}
            total: {minor: 1248_00, currency: BDT}
        - quote: null
          refusal: {cause: unknown-product, message: <any>}
  - of: pricing.v1.ReleaseCoupons
    sends: {order_ids: [$refunded_order]}
    reads: {order_ids: [$refunded_order]}

  - of: inventory.v1.Reserve
    sends:
      reservations:
        - {order_id: $paid_order, units: {$tea: 2, $rice: 1}}
        - {order_id: $new_id, units: {$sold_out: 1}}
    reads:
      results: [{held: true}, {held: false, short_sku: $sold_out, sold_out: true}]
  - of: inventory.v1.Release
    sends: {order_ids: [$new_id]}
    reads: {order_ids: [$new_id]}

  - of: payment.v1.Charge
    sends:
      charges:
        - {order_id: $paid_order, amount_minor: 1248_00, card: tok_ok, asked_before: true}
        - {order_id: $rejected_order, amount_minor: 1248_00, card: tok_declined}
    reads: {statuses: [PAYMENT_STATUS_SUCCEEDED, PAYMENT_STATUS_DECLINED]}
  - of: payment.v1.Void
    sends: {order_ids: [$new_id, $paid_order]}
    reads: {statuses: [PAYMENT_STATUS_VOIDED, PAYMENT_STATUS_SUCCEEDED]}
  - of: payment.v1.Refund
    sends: {order_ids: [$refunded_order]}
    reads: {statuses: [PAYMENT_STATUS_REFUNDED]}
