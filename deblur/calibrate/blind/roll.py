"""Camera shake with roll, as one smooth path of poses (compare Whyte, Sivic, Zisserman and Ponce 2012).

A pose is a shift and an angle about the frame's middle, and each is a polynomial in time. So a dozen numbers give the
PSF of every place, and as the light is spread evenly over time, they cannot settle for a dot with a haze around it.
"""

import math,os

import numpy as np
from numpy.polynomial import legendre

from ...backend import fourier, threads
from ...psf import Field
from ...psf.field import joined
from .spectrum import Spectrum, _SCENE, _STIFFNESS, _USUAL
from .kernel import POINT
from .views import View, Views
P=lambda k,v: float(os.environ.get(k,v))
_NODES = 7
_TIMES = 48

def terms(degree, count=_TIMES):
    return legendre.legvander((np.arange(count) + 0.5) * 2 / count - 1, degree)[:, 1:]

def tracks(path, places, count=_TIMES):
    """(places, times, 2)"""
    poses = terms(len(path), count) @ path
    return poses[:, :2] + poses[:, 2:] * (places[:, ::-1] * (1, -1))[:, None]

def kernels(path, places, radius=None):
    t = tracks(path, places, 200)
    radius = radius or math.ceil(abs(t).max()) + 1
    y, x = np.moveaxis((1 - abs(t[..., None] - np.arange(-radius, radius + 1))).clip(0), 2, 0)
    return y.swapaxes(1, 2) @ x / 200

def offsets(views, places):
    return (places - views.shape / 2) / np.hypot(*views.shape / 2)

class Spectra:
    def __init__(self, views, zoom, count, times):
        side = int(views.shape.min() / zoom)
        self.parts = parts = [views.view(zoom, int(P('OV',1.3) * side / count), cell) for cell in views.cells(count, P('OV',1.3))]
        self.places = offsets(views, np.array([part.middle for part in parts]))
        self.spectra = spectra = list(map(Spectrum, parts))
        self.bins, self.times = spectra[0].bins, times
        self.y, self.x = ((-2j * np.pi * f.ravel()).astype("c8") for f in fourier.frequencies(spectra[0].shape))
        basis = spectra[0].basis[_SCENE]
        obs, ws, hats = [], [], []
        for s in spectra:
            sol = s._solve(POINT)
            w = s.weights * sol.share**2
            w = w / max(w.sum(), P('WS',.5))
            obs.append(s.observed + np.log(sol.share + 1e-6) - _USUAL[_SCENE] @ basis); ws.append(w)
            hats.append(np.linalg.solve((basis * w) @ basis.T + np.diag(_STIFFNESS[_SCENE] + 1e-6), basis * w))
        self.obs, self.w, self.hats, self.basis = (np.array(a, "f4") for a in (obs, ws, hats, basis))
        self.base = 1.0
        self.base = self.cost(np.zeros(3))[0]

    def cost(self, values):
        path = values.reshape(-1, 3)
        t = tracks(path, self.places, self.times).astype("f4")
        ey, ex = np.exp(t[..., :1] * self.y), np.exp(t[..., 1:] * self.x)
        K = (ey.swapaxes(1, 2) @ ex)[:, self.bins] / self.times
        p = fourier.power(K) + P('EPS',.02)
        r = self.obs - np.log(p)
        left = self.w * (r - (self.hats @ r[..., None])[..., 0] @ self.basis)
        g = np.zeros((len(t), *self.bins.shape), "c8")
        g[:, self.bins] = (-4 / self.times) * left / p * K.conj()
        dy, dx = ((ex @ g.swapaxes(1, 2)) * ey @ self.y).real, ((ey @ g) * ex @ self.x).real
        turn = dy * self.places[:, 1:] - dx * self.places[:, :1]
        slope = terms(len(path), self.times).T @ np.stack([dy.sum(0), dx.sum(0), turn.sum(0)], 1)
        return float((left * r).sum()) / self.base, slope.ravel() / self.base

    def fit(self, path, steps):
        from scipy import optimize
        r = optimize.minimize(self.cost, path.ravel(), jac=True, method="L-BFGS-B", options={"maxfun": steps, 'maxiter':steps, 'ftol':1e-5,'gtol':1e-7})
        return r.fun, r.x.reshape(-1, 3)

def search(views):
    side = views.shape.min()
    fine = max(1.0, side / 720); zoom = max(fine, side / P('SS',300))
    coarse = Spectra(views, zoom, 5, 24)
    rng = np.random.default_rng(0)
    starts = rng.normal(size=(int(P('N',600)), 2, 3)) * [[1], [.35]] * rng.uniform(1, 6, (int(P('N',600)), 1, 1))
    costs = [coarse.cost(s)[0] for s in starts]
    fits = sorted((coarse.fit(starts[k], 20) for k in np.argsort(costs)[:int(P('M',24))]), key=lambda f: f[0])
    full = Spectra(views, fine, 5, 48)
    fits = sorted((full.fit(np.pad(f[1]*zoom/fine, ((0, int(P('DEG',0))), (0, 0))), 25) for f in fits[:5]), key=lambda f: f[0])
    return fits, fine, full, coarse, zoom
