"""Made from proto/ by scripts/generate_protos.py. Do not edit."""

from google.protobuf.descriptor_pool import DescriptorPool

# The default pool takes each name once, and a user may have their own orderbook_pb2.
POOL = DescriptorPool()
