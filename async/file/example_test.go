package file_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/file"
	"github.com/aio/aio/loopimpl/sim"
)

// On a simulated loop, as here, the file is in memory. Without that option it is a real one.
func Example() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		f, err := file.Create(ctx, "scores.json")
		if err != nil {
			return err
		}
		defer f.Close()
		if err := json.NewEncoder(f).Encode(map[string]int{"red": 3}); err != nil {
			return err
		}
		data, err := file.ReadFile(ctx, "scores.json")
		fmt.Printf("%s", data)
		return err
	}, async.WithLoop(sim.New()))
	fmt.Println(err)
	// Output:
	// {"red":3}
	// <nil>
}

// A reader of "state" sees the old contents or the new, and never a part of them.
func ExampleCreateTemp() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		f, err := file.CreateTemp(ctx, ".", "state-*.new")
		if err != nil {
			return err
		}
		_, err = io.WriteString(f, "saved")
		if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
			return errors.Join(err, file.Remove(ctx, f.Name()))
		}
		return file.Rename(ctx, f.Name(), "state")
	}, async.WithLoop(sim.New()))
	fmt.Println(err)
	// Output: <nil>
}

func ExampleMkdirTemp() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		folder, err := file.MkdirTemp(ctx, "", "build")
		if err != nil {
			return err
		}
		// The folder goes even if the task has been cancelled.
		defer func() { _ = file.RemoveAll(context.WithoutCancel(ctx), folder) }()
		return file.WriteFile(ctx, filepath.Join(folder, "main.go"), []byte("package main\n"), 0o666)
	})
	fmt.Println(err)
	// Output: <nil>
}

func ExampleFS() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		if err := file.MkdirAll(ctx, "site/posts", 0o777); err != nil {
			return err
		}
		if err := file.WriteFile(ctx, "site/posts/first.md", nil, 0o666); err != nil {
			return err
		}
		return fs.WalkDir(file.FS(ctx, "site"), ".", func(name string, _ fs.DirEntry, err error) error {
			fmt.Println(name)
			return err
		})
	}, async.WithLoop(sim.New()))
	fmt.Println(err)
	// Output:
	// .
	// posts
	// posts/first.md
	// <nil>
}

func ExampleReadFile() {
	err := async.Run(context.Background(), func(ctx context.Context) error {
		_, err := file.ReadFile(ctx, "settings.json")
		if errors.Is(err, fs.ErrNotExist) {
			fmt.Println("writing the defaults")
			return file.WriteFile(ctx, "settings.json", []byte("{}"), 0o666)
		}
		return err
	}, async.WithLoop(sim.New()))
	fmt.Println(err)
	// Output:
	// writing the defaults
	// <nil>
}
