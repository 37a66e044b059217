"""The least that makes a CZI, ND2 or LIF file, so that tests know what is in one."""

import struct

import imagecodecs
import numpy as np


def czi(path, blocks, xml="<ImageDocument/>", compression=0):
    """`blocks` are (starts, pixels), or (starts, pixels, zoom) for a level of a pyramid. Colours are in RGB order."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    def header(directory, metadata):
        return segment(b"ZISRAWFILE", struct.pack("<4i32siqqiq", 1, 0, 0, 0, b"", 0, directory, metadata, 0, 0))

    body, entries = b"", []
    for starts, pixels, *zoom in blocks:
        stored = dict(zip("YX", pixels.shape, strict=False))
        axes = {"X": 0, "Y": 0} | starts
        kind, position = 3 if pixels.ndim == 3 else 1, len(header(0, 0)) + len(body)
        entry = struct.pack("<2siqiiBB4si", b"DV", kind, position, 0, compression, 0, 0, b"", len(axes))
        for axis, start in axes.items():
            n = stored.get(axis, 1)
            entry += struct.pack("<4siifi", axis.encode(), start, n * (zoom[0] if zoom and axis in "YX" else 1), 0, n)
        data = (pixels[..., ::-1] if pixels.ndim == 3 else pixels).tobytes()
        if compression in (2, 5):
            data = (imagecodecs.lzw_encode if compression == 2 else imagecodecs.zstd_encode)(data)
        elif compression == 4:
            data = imagecodecs.jpegxr_encode(pixels, level=1.0)
        elif compression == 6:
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        body += segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data)
        entries.append(entry)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml.encode()), 0) + xml.encode())
    start = len(header(0, 0)) + len(body)
    path.write_bytes(header(start, start + len(directory)) + body + directory + metadata)


def _variant(name, value):
    """Nikon's binary form of a tree. A list's items have no names."""
    label = (name + "\0").encode("utf-16-le")
    kind = {bool: 1, int: 3, float: 6, str: 8}.get(type(value), 11)
    head = struct.pack("BB", kind, len(label) // 2) + label
    if kind == 8:
        return head + (value + "\0").encode("utf-16-le")
    if kind != 11:
        return head + struct.pack({1: "?", 3: "<I", 6: "<d"}[kind], value)
    items = value.items() if isinstance(value, dict) else [("", item) for item in value]
    body = b"".join(_variant(*item) for item in items)
    return head + struct.pack("<IQ", len(value), len(head) + 12 + len(body)) + body + bytes(8 * len(value))


def nd2(path, pixels, positions, names, recorded=None, samples=1, **channel):
    """`pixels` are 16-bit, with the axes T, P, Z, C, Y, X. With three `samples`, C is blue, green and red."""
    times, _, depth, channels, height, width = pixels.shape
    frames = np.moveaxis(pixels.reshape(-1, channels, height, width), 1, -1)[:recorded]
    z = {"eType": 4, "uLoopPars": {"uiCount": depth, "dZStep": 0.4}}
    p = {"eType": 2, "uLoopPars": {"Points": [{"dPosName": name} for name in positions]}, "ppNextLevelEx": [z]}
    t = {"uiCount": times, "dStart": 0.0, "dPeriod": 2500.0, "dDuration": 0.0}
    spectrum = {"uiCount": 1, "pPoint": {"Point0": {"dWavelength": 520.0, "dTValue": 1.0}}}
    probe = {"m_ExcitationSpectrum": spectrum, "m_EmissionSpectrum": spectrum}
    planes = {
        f"a{k}": {"sDescription": name, "uiCompCount": samples, "pFluorescentProbe": probe} | channel
        for k, name in enumerate(names)
    }
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": 2 * width * channels, "uiComp": channels}
    attributes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 12, "uiSequenceCount": len(frames)}
    picture = {"bCalibrated": True, "dCalibration": 0.11, "dObjectiveNA": 1.4, "dRefractIndex1": 1.515}
    picture |= {
        "wsObjectiveName": "Apo λ",
        "sPicturePlanes": {"uiCount": len(names), "uiCompCount": channels, "sPlaneNew": planes},
    }
    chunks = {
        b"ImageAttributesLV!": _variant("SLxImageAttributes", attributes),
        b"ImageMetadataLV!": _variant("SLxExperiment", {"eType": 1, "uLoopPars": t, "ppNextLevelEx": [p]}),
        b"ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        **{b"ImageDataSeq|%d!" % k: bytes(8) + frame.tobytes() for k, frame in enumerate(frames)},
    }

    def chunk(name, data):
        name = name.ljust(32, b"\0")
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data

    body, table = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        table += name + struct.pack("<QQ", len(body), len(data))
        body += chunk(name, data) if b"Data" not in name else _padded_frame(name, data)
    table += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(body))
    path.write_bytes(body + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", table))


def _padded_frame(name, data):
    """NIS-Elements pads a frame's name so that its pixels start on a page."""
    return struct.pack("<IIQ", 0x0ABECEDA, 4072, len(data)) + name.ljust(4072, b"\0") + data


def lif(path, images, settings=""):
    """`images` maps names to 16-bit pixels with the axes Z, C, Y, X. A voxel is 0.5 × 0.2 × 0.2 µm."""
    elements, blocks = "", b""
    for k, (name, pixels) in enumerate(images.items()):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="12" Min="0" Max="4095" LUTName="Green" '
            f'NameOfMeasuredQuantity="" Unit="" IsLUTInverted="0" BytesInc="{c * pixels.strides[1]}" BitInc="0"/>'
            for c in range(pixels.shape[1])
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{pixels.shape[axis]}" Origin="0" Unit="m" '
            f'Length="{(pixels.shape[axis] - 1) * step}" BytesInc="{pixels.strides[axis]}" BitInc="0"/>'
            for number, axis, step in ((1, 3, 2e-7), (2, 2, 2e-7), (3, 0, -5e-7))
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>'
            f'{dimensions}</Dimensions></ImageDescription><Attachment Name="HardwareSetting">{settings}</Attachment>'
            f'</Image></Data><Memory Size="{pixels.nbytes}" MemoryBlockID="MemBlock_{k}"/></Element>'
        )
        label = f"MemBlock_{k}".encode("utf-16-le")
        blocks += struct.pack("<IIBQBI", 0x70, 14 + len(label), 0x2A, pixels.nbytes, 0x2A, len(label) // 2)
        blocks += label + pixels.tobytes()
    xml = f'<LMSDataContainerHeader Version="2"><Element Name="all"><Children>{elements}</Children></Element>'
    text = (xml + "</LMSDataContainerHeader>").encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 0x70, len(text) + 5, 0x2A, len(text) // 2) + text + blocks)
