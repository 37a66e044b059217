"""What a phone stores beside its picture: gain maps, films and depth maps. No output holds them, or may claim to."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

_SIGNS = {
    "HDR gain map": rb"hdr-?gain-?map|GainMap|iso:ts:21496",
    "film": rb"MotionPhoto|MicroVideo|video/mp4",
    "depth map": rb"depthmap|DepthMap|/photos/dd/|apple\.com/depthData",
}
# XMP's namespaces for these, for the original image, and for the rest of a packet that is too long for one segment.
_SPACES = (
    r"hdr-gain-map|apple\.com/(HDR|pixeldata|depthData|portrait)|adobe\.com/xmp/note|/xap/1\.0/g/img/"
    r"|google\.com/photos/(dd/|1\.0/(container|image|depthmap|focus|audio))"
)
_NAMES = r"MotionPhoto\w*|MicroVideo\w*|Thumbnails|PageInfo"


def note(evidence: bytes, has_more: bool = False) -> list[str]:
    """What to say of a file's XMP, and of the names of its other parts. `has_more` is for parts that have no name."""
    named = [name for name, signs in _SIGNS.items() if re.search(signs, evidence)]
    if not named and not has_more:
        return []
    return [f"Left out what the file holds beside its picture: {', '.join(named) or 'other pictures or data'}."]


def unclaimed(xmp: bytes) -> bytes:
    """XMP without its thumbnails, or its account of what is left out. If it cannot be parsed to do so, none is kept."""
    if not re.search(f"{_SPACES}|{_NAMES}".encode(), xmp):
        return xmp
    try:
        document = minidom.parseString(xmp.strip(b"\0 \t\r\n"))
    except (ExpatError, ValueError):
        return b""
    for element in document.getElementsByTagName("*"):
        for attribute in list(element.attributes.values()):
            if _is_claim(attribute) or (attribute.prefix == "xmlns" and re.search(_SPACES, attribute.value)):
                element.removeAttributeNode(attribute)
        if _is_claim(element) and element.parentNode:
            element.parentNode.removeChild(element)
    return "".join(node.toxml() for node in document.childNodes).encode()


def _is_claim(node: minidom.Attr | minidom.Element) -> bool:
    return bool(re.search(_SPACES, node.namespaceURI or "") or re.fullmatch(_NAMES, node.localName or ""))
