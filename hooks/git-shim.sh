#!/bin/sh
# Written by git projects; 'git projects hooks uninstall' removes it.
@CALL@@LFS@@END@
