/*
 * This folder is the code inside the program, which both libraries share. Here is the process as a
 * member of a recording: joining, fork, exit and leaving.
 */
#pragma once

#include "program/runtime/safe/link.h"

/* How the library or the preload library got into the process. */
struct process_entry {
    char *const *arguments;   /* NULL if unknown */
    const char *preload_path; /* as LD_PRELOAD names this code, if it was preloaded */
    /* Routes the program's calls through the hooks, where the loader has not. */
    void (*install_hooks)(void);
    bool is_preloaded;
};

/* Reserves the header. Returns the word that says whether markers are wanted. */
const uint32_t *process_gate(void);

/* Joins the recording that the environment names. Returns false if it is free to start one. */
bool process_init(const struct process_entry *entry);

/* Joins the recorder that this process has just started. 0 or -errno. */
int process_join_own(const char *welcome);

void process_leave(void);

/* This code has made a call that CPython and HotSpot make as they start; 0 for a new thread. */
void process_look_for_interpreter(uintptr_t code);

/* Whether this process started its recorder. */
bool process_owns_recorder(void);

/* Async-signal-safe. Waits for the file if this process started the recorder. */
void process_exit(int exit_code);

/* The process is about to give up rights, and must not keep sight of the others' stacks. */
void process_isolate(void);

/* What a new image needs: whether membership.session lasts, and the preload library or NULL. */
bool process_has_session(void);
const char *process_preload_path(void);

/* Around a fork of which libc does not tell. */
void process_prepare_fork(void);
void process_continue_in_child(bool is_isolated);
