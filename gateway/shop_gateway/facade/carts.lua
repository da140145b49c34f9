-- Every change to a cart. It runs as one script after cart_quota.lua. carts.py explains each step.
--
-- A cart is a hash:
--   SKU                        "PLACE:QUANTITY"
--   #revision, #coupon, #place
--   #checkout:PAYER:REVISION   "unknown", or "pending" once the order's lines are out of the cart
--   #in-flight                 expires once the last request to pay has run out of time
--   #earlier:ORDER             the status of an order that the shopper may not have heard of
--   #last-checkout             "PAYER:REVISION" of the one that emptied it, until the next edit
--   #pool, #slots              see cart_quota.lua

local DEDUPE_TTL = 60 -- seconds; far longer than a request, and so than its retries
local NOTICE_TTL = 24 * 3600
local MAX_PENDING = 5 -- pending orders. Any other's lines can be put back from its own page

local cart, dedupe_key = KEYS[1], KEYS[2]
local is_new = redis.call('EXISTS', cart) == 0

local function fields(key, pattern)
    local found = {}
    for _, field in ipairs(redis.call('HKEYS', key)) do
        if field:match(pattern) then found[#found + 1] = field end
    end
    return found
end

local lines = #fields(cart, '^[^#]')

local function read(key, sku)
    local place, units = string.match(redis.call('HGET', key, sku) or '', '(%d+):(%d+)')
    return tonumber(units) or 0, place
end

local function write(sku, units)
    local _, place = read(cart, sku)
    if units <= 0 then
        lines = lines - redis.call('HDEL', cart, sku)
        return true
    end
    if not place then
        if lines >= request.most_lines then return false end
        lines, place = lines + 1, redis.call('HINCRBY', cart, '#place', 1)
    end
    return redis.call('HSET', cart, sku, place .. ':' .. math.min(units, request.most_units))
end

-- Make the cart hold at least these units, each a pair of a SKU and a quantity.
local function top_up(units)
    local after, outcome = lines, 'ok'
    for _, line in ipairs(units) do after = after + 1 - redis.call('HEXISTS', cart, line[1]) end
    if not choose_pool(cart, is_new, math.min(after, request.most_lines)) then return 'no room' end
    for _, line in ipairs(units) do
        if not write(line[1], math.max(read(cart, line[1]), line[2])) then outcome = 'full' end
    end
    return outcome
end

-- A cart from before checkouts were noted may have been paid for at the revision that it has.
local function assume_checkout(key)
    local revision = redis.call('HGET', key, '#revision')
    if revision and not held_by(key) then
        redis.call('HSETNX', key, '#checkout:' .. key:sub(6) .. ':' .. revision, 'unknown')
    end
end

local function delete(key)
    release_slots(key)
    redis.call('DEL', key)
end

local function has_unknown_checkout(except)
    for _, checkout in ipairs(fields(cart, '^#checkout:')) do
        if checkout ~= except and redis.call('HGET', cart, checkout) == 'unknown' then return true end
    end
    return false
end

local function save(revision)
    local notes = #fields(cart, '^#checkout:') + #fields(cart, '^#earlier:')
    local coupon = redis.call('HGET', cart, '#coupon') or ''
    -- An emptied cart is kept briefly: to follow its orders, or, if there is room, to answer a tab
    -- that is still open. Most buyers never come back to it, so it must not hold a lasting slot.
    local is_empty = lines == 0 and coupon == '' and not has_unknown_checkout()
    if is_empty and notes == 0 and (is_new or not has_room(BRIEF, 1, quota.slots)) then
        return delete(cart)
    end
    redis.call('HSET', cart, '#revision', revision)
    -- A merge or a settled checkout may come here without room, since neither may fail for that.
    take_slots(cart, not is_empty and choose_pool(cart, is_new, lines) or BRIEF, lines)
    if is_new then count_new_cart() end
end

local edits = {}

function edits.set(sku, units)
    if units > 0 and read(cart, sku) == 0 then return top_up({{sku, units}}) end
    write(sku, units)
end

function edits.add(sku, units)
    units = read(cart, sku) + units
    if units > request.most_units then return 'too many' end
    return edits.set(sku, units)
end

edits.restore = top_up

function edits.coupon(code)
    if code ~= '' and not choose_pool(cart, is_new, lines) then return 'no room' end
    redis.call('HSET', cart, '#coupon', code)
end

function edits.merge(guest)
    assume_checkout(guest)
    local stored = redis.call('HGETALL', guest)
    for i = 1, #stored, 2 do
        local field, value = stored[i], stored[i + 1]
        if field:match('^[^#]') then
            write(field, read(cart, field) + (read(guest, field)))
        elseif field:match('^#earlier:') then
            redis.call('HSETEX', cart, 'EX', NOTICE_TTL, 'FIELDS', 1, field, value)
        elseif field:match('^#checkout:') or (field == '#coupon' and value ~= '') then
            redis.call('HSET', cart, field, value)
        end
    end
    delete(guest)
end

local steps = {discard = function() delete(cart) end}

function steps.edit(name, ...)
    local outcome = redis.call('GET', dedupe_key)
    if outcome then return outcome end
    assume_checkout(cart)
    outcome = edits[name](...) or 'ok'
    if outcome == 'no room' or outcome == 'too many' then return outcome end
    redis.call('HDEL', cart, '#last-checkout')
    local same_lines = name == 'coupon' and redis.call('HGET', cart, '#revision') or ''
    save(same_lines:sub(1, 16) .. request.revision)
    redis.call('SET', dedupe_key, outcome, 'EX', DEDUPE_TTL)
    return outcome
end

function steps.begin_checkout(checkout, revision, seconds)
    local free = lines > 0 and redis.call('HGET', cart, '#revision') == revision
        and not has_unknown_checkout(checkout)
    if free and redis.call('HSETNX', cart, checkout, 'unknown') == 1 then
        for _, notice in ipairs(fields(cart, '^#earlier:')) do redis.call('HDEL', cart, notice) end
    end
    if free then redis.call('HSETEX', cart, 'EX', seconds, 'FIELDS', 1, '#in-flight', '') end
    return redis.call('HGETALL', cart)
end

function steps.settle(checkout, revision, successor, order)
    local state, notice = redis.call('HGET', cart, checkout), '#earlier:' .. order.id
    if order.seen then redis.call('HDEL', cart, notice) end
    if not state or state == order.status then return end
    redis.call('HDEL', cart, checkout)

    local was_out, is_out = state == 'pending', order.id ~= '' and order.status ~= 'rejected'
    if is_out and not was_out then
        for _, line in ipairs(order.units) do write(line[1], read(cart, line[1]) - line[2]) end
        redis.call('HDEL', cart, '#coupon')
        if lines == 0 then redis.call('HSET', cart, '#last-checkout', checkout:sub(11)) end
    elseif was_out and not is_out then
        top_up(order.units)
        redis.call('HDEL', cart, '#last-checkout')
        if order.coupon ~= '' then redis.call('HSETNX', cart, '#coupon', order.coupon) end
    end
    if order.status == 'pending' and #fields(cart, '^#checkout:') < MAX_PENDING then
        redis.call('HSET', cart, checkout, 'pending')
    end
    local is_news = not (was_out and is_out) or redis.call('HEXISTS', cart, notice) == 1
    if order.id ~= '' and is_news and not order.seen then
        redis.call('HSETEX', cart, 'EX', NOTICE_TTL, 'FIELDS', 1, notice, order.status)
    end

    local current = redis.call('HGET', cart, '#revision')
    if current == revision or current == successor then return save(successor) end
    save(was_out == is_out and current or request.revision)
end

return steps[request.step](unpack(request.arguments))
