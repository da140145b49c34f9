"""A large made-up catalog, and searches of every kind to try on it.

Words follow Zipf's law, so a few are in most products and most are in a few. The last fifth is
one supplier's import: alike in name, category and price, and so bunched up in every index.
"""

import random
from itertools import accumulate

from shop.catalog.v1 import catalog_pb2 as pb

SORTS = pb.Sort.keys()


class Language:
    def __init__(self, chance, consonants, vowels, size):
        self._chance = chance
        syllables = [consonant + vowel for consonant in consonants for vowel in vowels]
        made = ("".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(size))
        self.words = list(dict.fromkeys(made))
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def say(self, least, most):
        count = self._chance.randint(least, most)
        return " ".join(self._chance.choices(self.words, cum_weights=self._weights, k=count))


class Generated:
    def __init__(self, size):
        self.size = size
        self.chance = random.Random(1)
        self.english = Language(self.chance, "bcdfghklmnprstvw", "aeiou", 30_000)
        self.bengali = Language(self.chance, "কখগচজটডতদনপবমরলশস", ["", *"ািুে"], 20_000)
        self._categories = [self.english.words[50 + n] for n in range(40)]

    def batches(self):
        """Each is 500 changes, and their prices."""
        for start in range(0, self.size, 500):
            made = [self._product(n) for n in range(start, start + 500)]
            yield [change for change, _ in made], {change["sku"]: price for change, price in made}

    def _product(self, n):
        change = {
            "sku": f"SKU-{n:06}",
            "name": self.english.say(2, 5),
            "name_bn": self.bengali.say(2, 4),
            "category": self.chance.choice(self._categories),
            "description": "product " + self.english.say(10, 20),
            "description_bn": self.bengali.say(5, 15),
        }
        if n >= self.size * 0.8:
            return change | {"name": f"Wholesale item {n} in a carton", "category": "Bulk"}, 999_00
        return change, self.chance.randint(10_00, 5000_00)

    def search(self, kind):
        """One search of this kind, with any sort, and often a filter."""
        pick = self.chance.choice
        search = {"words": KINDS[kind](self, pick), "sort": pick(SORTS + SORTS[:1] * 3)}
        if self.chance.random() < 0.3:
            search["category"] = pick([pick(self._categories), "bulk"])
        if self.chance.random() < 0.3:
            lowest = pick([0, 999_00, self.chance.randint(0, 5000_00)])
            search |= {"min_price_minor": lowest, "max_price_minor": lowest + 10 ** pick([2, 4, 6])}
        return search


KINDS = {
    "no words": lambda g, pick: "",
    "any word": lambda g, pick: pick(pick([g.english, g.bengali]).words),
    "one of the 10 commonest words": lambda g, pick: pick(pick([g.english, g.bengali]).words[:10]),
    "a word in every product": lambda g, pick: pick(["product", "sku"]),
    "a word in the bunched fifth": lambda g, pick: pick(["wholesale", "bulk", "carton item"]),
    "two letters": lambda g, pick: pick(g.english.words[:100])[:2],
    "two to four words": lambda g, pick: g.english.say(2, 4),
    "12 of the 20 commonest words": lambda g, _: " ".join(
        g.chance.sample(g.english.words[:20], 12)
    ),
    "a SKU": lambda g, pick: f"SKU-{pick(range(g.size)):06}",
    "a typo": lambda g, pick: g.english.say(1, 1) + "x",
    "two typos": lambda g, pick: "x" + g.english.say(1, 1) + "x",
}
