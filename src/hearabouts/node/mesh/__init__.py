"""Nodes of one site, linked directly to each other. `member.Mesh` is what the rest of a node uses.

This module and `supervisor` import neither Zenoh nor cryptography, which are the extra ``mesh``.
"""

from hearabouts.node.mesh.supervisor import MeshSupervisor, need_extra

__all__ = ["MeshSupervisor", "need_extra"]
