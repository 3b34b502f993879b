package logic

import "retryproof/internal/node"

func init() { register("noOp", 1, plain(node.PassThrough)) }
