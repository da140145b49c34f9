-- Bounds the memory that carts take in the Redis which also holds the event streams.
--
-- A cart takes one slot for each ten lines, in one of two pools. A pool is a sorted set of slots,
-- scored by when their cart expires, so it empties without any clean-up job. Carts are kept for
-- weeks in the lasting pool. While that is full, or carts are being made in a flood, they go to
-- the brief pool, where an untouched one is gone within the hour. Guests and accounts have a pair
-- of pools each. The numbers are those of `Quota`, in carts.py.

local request = cjson.decode(ARGV[1])
local quota, now = request.quota, tonumber(redis.call('TIME')[1])
local LASTING, BRIEF = request.pools .. ':lasting', request.pools .. ':brief'
local BUCKET = request.pools .. ':drained-at' -- a leaky bucket of new carts

local function slots_for(lines) return math.max(1, math.ceil(lines / 10)) end

local function held_by(cart)
    local held = redis.call('HMGET', cart, '#pool', '#slots')
    return held[1], tonumber(held[2]) or 0
end

local function bucket_level()
    return math.max(0, (tonumber(redis.call('GET', BUCKET)) or 0) - now) * quota.rate
end

local function count_new_cart()
    local seconds = (bucket_level() + 1) / quota.rate
    redis.call('SET', BUCKET, now + seconds, 'EX', math.ceil(seconds))
end

local function has_room(pool, slots, most)
    redis.call('ZREMRANGEBYSCORE', pool, '-inf', now)
    return redis.call('ZCARD', pool) + slots <= most
end

-- The pool for the cart once it has this many lines, or nil. A cart can always shrink.
local function choose_pool(cart, is_new, lines)
    local pool, held = held_by(cart)
    local slots, level = slots_for(lines), bucket_level()
    if not (is_new or pool) then return LASTING end -- it is older than the pools
    if pool == LASTING and (slots <= held or has_room(LASTING, slots - held, quota.slots)) then
        return LASTING
    end
    if is_new and level >= quota.burst then return nil end
    -- New carts may fill only 80% of a pool, so that the carts in it can still grow.
    local for_new_carts = quota.slots * 0.8
    if level < quota.flood_threshold and has_room(LASTING, slots, for_new_carts) then return LASTING end
    if pool == BRIEF then
        if slots <= held or has_room(BRIEF, slots - held, quota.slots) then return BRIEF end
    elseif has_room(BRIEF, slots, is_new and for_new_carts or quota.slots) then
        return BRIEF
    end
end

local function release_slots(cart)
    local pool, held = held_by(cart)
    for slot = 1, held do redis.call('ZREM', pool, cart .. ':' .. slot) end
end

local function take_slots(cart, pool, lines)
    release_slots(cart)
    local slots = slots_for(lines)
    local lifetime = pool == LASTING and quota.lifetime or quota.brief_lifetime
    for slot = 1, slots do redis.call('ZADD', pool, now + lifetime, cart .. ':' .. slot) end
    redis.call('HSET', cart, '#pool', pool, '#slots', slots)
    redis.call('EXPIRE', cart, lifetime)
    redis.call('EXPIRE', pool, lifetime)
end
