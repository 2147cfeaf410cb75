"""Distances, bearings and a local plane, in degrees and metres. Arguments broadcast.

The Earth is a sphere here, which is within 0.6% of WGS 84 everywhere and several times faster.
Nothing subtracts longitudes outside a sine or cosine, so the 180th meridian is no special place.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sealane.arrays import Floats

EARTH_RADIUS = 6_371_008.8
NAUTICAL_MILE = 1852.0
KNOT = NAUTICAL_MILE / 3600
"""In metres a second."""


def wrap(degrees: ArrayLike) -> Floats:
    """A longitude, or a difference of longitudes or courses, brought into [-180, 180)."""
    angle = np.asarray(degrees, np.float64)
    return np.asarray(angle - 360 * np.floor((angle + 180) / 360))


def distance(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """Metres along the great circle."""
    a, b, apart = _radians(lat1), _radians(lat2), _radians(lon2) - _radians(lon1)
    haversine = np.sin((b - a) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(apart / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def bearing(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """The course on leaving the first point for the second, in [0, 360)."""
    east, north, _ = _seen_from(lat1, lon1, lat2, lon2)
    return course(east, north)


def course(east: ArrayLike, north: ArrayLike) -> Floats:
    """The direction of a vector in degrees from north, in [0, 360)."""
    return np.asarray((np.degrees(np.arctan2(east, north)) + 360) % 360)


def destination(
    lat: ArrayLike, lon: ArrayLike, degrees: ArrayLike, metres: ArrayLike
) -> tuple[Floats, Floats]:
    """The latitude and longitude reached along the great circle that starts on a course."""
    start, heading, arc = _radians(lat), _radians(degrees), np.divide(metres, EARTH_RADIUS)
    east, north, up = np.sin(arc) * np.sin(heading), np.sin(arc) * np.cos(heading), np.cos(arc)
    outward = up * np.cos(start) - north * np.sin(start)
    polar = up * np.sin(start) + north * np.cos(start)
    end = np.degrees(np.arctan2(polar, np.hypot(outward, east)))
    return end, wrap(np.add(lon, np.degrees(np.arctan2(east, outward))))


def centre(lat: ArrayLike, lon: ArrayLike) -> tuple[float, float]:
    """The latitude and longitude of the points' mean direction from the Earth's centre."""
    north, east = on_earth(in_space(lat, lon).reshape(-1, 3).mean(axis=0))
    return float(north), float(east)


def in_space(lat: ArrayLike, lon: ArrayLike, radius: float = EARTH_RADIUS) -> Floats:
    """Points on a sphere about the Earth's centre, with x, y and z along a new last axis."""
    a, b = _radians(lat), _radians(lon)
    ring = radius * np.cos(a)
    return np.stack([ring * np.cos(b), ring * np.sin(b), radius * np.sin(a)], axis=-1)


def on_earth(points: Floats) -> tuple[Floats, Floats]:
    """The latitude and longitude over or under each point."""
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def length(vectors: Floats) -> Floats:
    """Along the last axis."""
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))


@dataclass(frozen=True)
class Projection:
    """An azimuthal equidistant plane about a point. Its scale is within 0.1% out to 490 km."""

    lat: float
    lon: float

    @classmethod
    def around(cls, lat: ArrayLike, lon: ArrayLike) -> Self:
        return cls(*centre(lat, lon))

    def forward(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Floats, Floats]:
        """Metres east and north."""
        east, north, up = _seen_from(self.lat, self.lon, lat, lon)
        sine = np.maximum(np.hypot(east, north), 1e-300)
        scale = EARTH_RADIUS * np.arctan2(sine, up) / sine
        return east * scale, north * scale

    def inverse(self, east: ArrayLike, north: ArrayLike) -> tuple[Floats, Floats]:
        """Latitude and longitude."""
        x, y = np.asarray(east, np.float64), np.asarray(north, np.float64)
        return destination(self.lat, self.lon, course(x, y), np.hypot(x, y))


def _radians(degrees: ArrayLike) -> Floats:
    return np.radians(np.asarray(degrees, np.float64))


def _seen_from(
    lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """The second point's unit vector along the first point's east, north and up."""
    a, b, apart = _radians(lat1), _radians(lat2), _radians(lon2) - _radians(lon1)
    outward, polar = np.cos(b) * np.cos(apart), np.sin(b)
    north, up = polar * np.cos(a) - outward * np.sin(a), polar * np.sin(a) + outward * np.cos(a)
    return np.cos(b) * np.sin(apart), north, up
