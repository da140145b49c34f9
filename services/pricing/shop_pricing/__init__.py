"""Prices, coupons, VAT, the delivery fee and display currencies."""
