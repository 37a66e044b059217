from . import psf as psf
from .errors import DeblurError as DeblurError
from .io import Picture as Picture
from .io import read_image as read_image
from .io import write_image as write_image
