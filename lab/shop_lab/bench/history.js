// The second baseline: a customer's last 20 orders straight from Postgres, with no sign-in.
const express = require("express");
const { Pool } = require("pg");

const pool = new Pool({ connectionString: process.env.DATABASE_URL, max: 10 });
const history = `
  SELECT id, status, skus, quantities, unit_prices, subtotal, discount, vat, delivery, total,
         coupon, email, address, placed_at
  FROM "order".orders WHERE customer_id = $1 ORDER BY id DESC LIMIT 20`;

express()
  .get("/ready", (request, response) => response.send("ok"))
  .get("/orders/:customer", async (request, response) => {
    const { rows } = await pool.query(history, [request.params.customer]);
    response.json({ items: rows });
  })
  .listen(process.env.PORT, "127.0.0.1");
