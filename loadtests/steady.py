"""An ordinary day: most shoppers browse, a few buy, and all refresh a page that is slow."""

from kit.shape import Shape
from kit.shopper import Shopper


class EverydayShopper(Shopper):
    refreshes = 3


class Steady(Shape):
    rate, seconds = 50, 300
